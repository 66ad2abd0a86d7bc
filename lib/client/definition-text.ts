import { Lexer, stringify, type ScalarTag } from 'yaml';
import { Decimal } from '@/lib/core/decimal';
import { stringifyJson, type Json } from '@/lib/core/json';

export type Language = 'json' | 'yaml';

export const languageOf = (source: string): Language =>
  source.trimStart().startsWith('{') ? 'json' : 'yaml';

const DECIMAL_TAG: ScalarTag = {
  tag: 'tag:yaml.org,2002:float',
  default: true,
  identify: (value) => value instanceof Decimal,
  resolve: (numeral) => new Decimal(numeral),
  stringify: ({ value }) => (value as Decimal).numeral,
};

export function writeDefinition(definition: Json, language: Language): string {
  if (language === 'json') return `${stringifyJson(definition, 2)}\n`;
  // Equal numbers share one Decimal, which must not become an anchor and its aliases.
  return stringify(definition, { lineWidth: 0, customTags: [DECIMAL_TAG], aliasDuplicateObjects: false });
}

/** A version's text as its author wrote it, unless a program sent it as one line of JSON. */
export function readableSource({ source, definition }: { source: string; definition: Json }): string {
  return source.trim().includes('\n') ? source : writeDefinition(definition, 'json');
}

export const countComments = (source: string): number =>
  Array.from(new Lexer().lex(source)).filter((token) => token.startsWith('#')).length;
