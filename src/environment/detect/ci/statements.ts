// Cuts a shell script into the statements that can be kept or left out one by one.
import { simpleCommands } from '../../../base/shell.ts';

const MAX_SCRIPT_CHARACTERS = 50_000;
const TOKEN =
  /\\[^]|"(?:\\[^]|[^"\\])*"|'[^']*'|(?<![^\s;])#.*|<<<|<<-? *["']?\w+["']?|&&|\|\||\$\{[^}\n]*\}+|[\w./=$-]+|[^]/y;
const OPENING = /^(if|for|while|until|case)$/;
const CLOSING = /^(fi|done|esac)$/;
const BEFORE_COMMAND = /^(|\n|;|&&|\|\||\||\(|\{|then|do|else|!)$/;

/** A block, a pipeline, a chain with `||` and a command with its here-document are each one statement. */
export function statementsOf(whole: string): string[] {
  const script = `${whole.slice(0, MAX_SCRIPT_CHARACTERS).replaceAll('\r', '')}\n`;
  const statements: string[] = [];
  let chain = [''];
  let hasAlternative = false;
  let blocks = 0;
  let brackets = 0;
  let previous = '';
  let endOfDocument: string | undefined;

  for (let position = 0; position < script.length;) {
    TOKEN.lastIndex = position;
    let token = TOKEN.exec(script)?.[0] ?? ' ';
    position += token.length;
    if (token.startsWith('#')) continue;
    if (token === '\\\n' || (token === '\n' && /^(&&|\|\|?)$/.test(previous))) token = ' ';

    if (BEFORE_COMMAND.test(previous)) blocks += Number(OPENING.test(token)) - Number(CLOSING.test(token));
    if (/^[({]$/.test(token)) brackets += 1;
    // The patterns of a `case` close brackets that nothing opened.
    if (/^[)}]$/.test(token)) brackets = Math.max(0, brackets - 1);
    endOfDocument = /^<<-? *["']?(\w+)/.exec(token)?.[1] ?? endOfDocument;
    if (token === '\n' && endOfDocument) {
      const document =
        new RegExp(`^[^]*?^\\s*${endOfDocument}$`, 'm').exec(script.slice(position))?.[0] ?? '';
      chain.push(`${chain.pop()}\n${document}`);
      position += document.length;
      endOfDocument = undefined;
      continue;
    }

    const isOutermost = blocks <= 0 && brackets === 0;
    if (isOutermost && (token === '\n' || token === ';')) {
      statements.push(...(hasAlternative ? [chain.join('&&')] : chain));
      chain = [''];
      hasAlternative = false;
    } else if (isOutermost && token === '&&') {
      chain.push('');
    } else {
      hasAlternative ||= isOutermost && token === '||';
      const before = chain.pop() ?? '';
      chain.push(token === ' ' && before.endsWith(' ') ? before : before + token);
    }
    if (!/^[ \t]$/.test(token)) previous = token;
  }
  return statements.map((statement) => statement.trim()).filter(Boolean);
}

/** The simple commands in a statement, without the shell's keywords or a here-document's text. */
export function commandsIn(statement: string): string[] {
  const code = statement.replace(/(<<-? *["']?(\w+)["']?.*)\n[^]*?^\s*\2$/gm, '$1').replace(/\d?>&\d/g, '');
  return simpleCommands(code)
    .map((part) => part.trim().replace(/^((if|then|elif|else|do|!)( +|$)|[({] *)+/, ''))
    .filter((part) => !/^(fi|done|[)}]|for .*|)$/.test(part));
}
