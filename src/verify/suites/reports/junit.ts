import { XMLParser } from 'fast-xml-parser';
import { z } from 'zod';
import {
  ALL_NARROWINGS,
  NAME_SEPARATOR,
  type NarrowingsByRunner,
  type Report,
  type TestResult,
} from './report.ts';

/** Only the command tells who wrote the XML. Surefire's filter replaces the build's own, so it leaves nothing out. */
export const JUNIT_NARROWINGS: NarrowingsByRunner = {
  junit: ({ command }) => {
    if (/\bmvnw?\b/.test(command)) return ['files', 'tests'];
    return /\bgradlew?\b/.test(command) ? ALL_NARROWINGS : [];
  },
};

const problemsSchema = z
  .array(
    z.union([z.string(), z.object({ '@message': z.string().optional(), '#text': z.string().optional() })]),
  )
  .default([]);

const caseSchema = z.object({
  '@name': z.string().default(''),
  '@classname': z.string().optional(),
  '@file': z.string().optional(),
  '@status': z.string().optional(),
  failure: problemsSchema,
  error: problemsSchema,
  skipped: z.unknown().optional(),
});

const suiteSchema = z.object({
  '@name': z.string().optional(),
  '@file': z.string().optional(),
  testcase: z.array(caseSchema).default([]),
  testsuite: z.array(z.unknown()).default([]),
  testsuites: z.array(z.unknown()).default([]),
});

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: '@',
  parseTagValue: false,
  htmlEntities: true,
  isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
});

/** Reads JUnit XML, as Maven, Gradle and many other runners write it. */
export function parseJunit(xml: string): Report {
  const report: Report = { runner: 'junit', tests: [], faults: [], complete: true };
  try {
    readSuite(parser.parse(xml), report);
    // The parser forgives a file that was cut short, so look for the end of the root element.
    const root = /<(testsuites?)\b/.exec(xml)?.[1];
    report.complete = new RegExp(`(</${root}>|<${root}\\b[^<]*/>)\\s*(<!--[^>]*-->\\s*)*$`).test(xml);
  } catch {
    report.complete = false;
  }
  return report;
}

function readSuite(node: unknown, report: Report, outerFile?: string): void {
  if (typeof node === 'string') return;
  const suite = suiteSchema.parse(node);
  const suiteFile = suite['@file'] ?? outerFile;
  for (const test of suite.testcase) {
    const file = test['@file'] ?? suiteFile;
    const owner = test['@classname'] ?? suite['@name'] ?? '';
    const problems = [...test.failure, ...test.error].map((problem) =>
      typeof problem === 'string' ? problem : (problem['#text'] ?? problem['@message'] ?? ''),
    );
    const message = problems.join('\n');
    // Maven and Gradle report a class that could not start as a test of its own.
    if (problems.length > 0 && ['', owner, 'initializationError'].includes(test['@name'])) {
      report.faults.push({ name: owner, scope: owner, file, message });
      continue;
    }
    const skipped = test.skipped !== undefined || /^(notrun|disabled|skipped)$/.test(test['@status'] ?? '');
    const status: TestResult['status'] = problems.length > 0 ? 'failed' : skipped ? 'skipped' : 'passed';
    const name = [owner, test['@name']].filter(Boolean).join(NAME_SEPARATOR);
    report.tests.push({ name, file, status, message });
  }
  for (const child of [...suite.testsuites, ...suite.testsuite]) readSuite(child, report, suiteFile);
}
