// What a test framework needs, by the headers that the tests include. A build may count on it without naming it.
import type { Folder } from '../folder.ts';
import { captures } from '../manifest.ts';
import { packagesFor } from './build-files.ts';

const SAMPLED_TESTS = 10;
const FRAMEWORK_HEADER =
  /^(gtest|gmock|catch2|doctest|CUnit|cppunit|CppUTest|criterion)\/|^(cmocka|check)\.h$/;

export async function frameworkNeeds(
  folder: Folder,
  tests: readonly string[],
): Promise<{ packages: string[]; env: Record<string, string> }> {
  const texts = await Promise.all(tests.slice(0, SAMPLED_TESTS).map((file) => folder.text(file)));
  const headers = captures(texts.join('\n'), /^\s*#\s*include\s*[<"]([^>"]+)/gm).filter(
    (header) => !folder.files.some((file) => `/${file}`.endsWith(`/${header}`)),
  );
  const libraries = headers.flatMap((header) => FRAMEWORK_HEADER.exec(header)?.slice(1).find(Boolean) ?? []);
  const usesBoost = headers.some((header) => header.startsWith('boost/test/'));
  return {
    packages: packagesFor([...libraries, ...(usesBoost ? ['boost_unit_test_framework'] : [])]),
    // Boost.Test names its passing cases only from this level on.
    env: usesBoost ? { BOOST_TEST_LOG_LEVEL: 'test_suite' } : {},
  };
}
