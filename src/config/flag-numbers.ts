// Parsers for the values of flags. They load with every command, so they import no schema.
import { InvalidArgumentError } from 'commander';

export function countUpTo(most: number): (text: string) => number {
  return (text) => {
    const count = /^\d[\d,_]*$/.test(text) ? Number(text.replace(/\D/g, '')) : 0;
    if (count >= 1 && count <= most) return count;
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most.toLocaleString('en-US')}.`);
  };
}

export function amountInDollars(text: string): number {
  const amount = /^\$?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text.replace('$', '')) : 0;
  if (amount > 0) return amount;
  throw new InvalidArgumentError('Give an amount of US dollars above zero, such as 50 or 2.50.');
}
