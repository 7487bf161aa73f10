import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readIssueImages } from '../../../src/cli/issue-images.ts';
import { SIZE_LIMITS } from '../../../src/config/size-limits.ts';
import { png, STRIPES } from '../../support/images.ts';
import { tempDirectory } from '../../support/temp.ts';

function read(markdown: string) {
  const outer = tempDirectory();
  const folder = join(outer, 'issue');
  mkdirSync(join(folder, 'shots'), { recursive: true });
  const files = {
    '../private.png': STRIPES,
    'shots/my shot.png': STRIPES,
    'wrong-name.jpg': STRIPES,
    'notes.png': 'text',
    'wide.png': png({ width: 8001 }),
    'heavy.png': png({ tail: Buffer.alloc(SIZE_LIMITS.imageBytes) }),
    ...Object.fromEntries([1, 2, 3, 4, 5].map((number) => [`${number}.png`, png({ tail: `${number}` })])),
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  symlinkSync('../private.png', join(folder, 'link.png'));
  return readIssueImages(markdown, join(folder, 'issue.md'));
}

test.each([
  ['![a](shots/my%20shot.png)', ['shots/my shot.png']],
  ['![a](<shots/my shot.png> "Title")', ['shots/my shot.png']],
  ['![a][ref]\n\n[ref]: 1.png', ['1.png']],
  ['<img width="200" alt="Image" src="2.png" />\n\nSee ![](1.png) and ![](1.png)', ['2.png', '1.png']],
  ['[![a](1.png)](https://example.com)', ['1.png']],
  ['<!-- <img src="1.png"> ![](2.png) -->\n\n`![](3.png)`\n\n    ![](4.png)\n\n[link](5.png)', []],
])('%j shows %j', async (markdown, names) => {
  const { images, warnings } = await read(markdown);
  expect(images.map(({ name }) => name)).toEqual(names);
  expect(warnings).toEqual([]);
});

test("an image's type is that of its content", async () => {
  const { images } = await read('![](wrong-name.jpg)');
  expect(images[0]?.image).toEqual({
    mediaType: 'image/png',
    width: 256,
    height: 128,
    data: STRIPES.toString('base64'),
  });
});

test.each([
  ['absent.png', 'does not exist'],
  ['../private.png', "is outside the issue's folder"],
  ['link.png', "is outside the issue's folder"],
  ['https://example.com/a.png', 'is an address'],
  ['shots', 'is not a file'],
  ['notes.png', 'is not a PNG'],
  ['wide.png', 'is 8001×128'],
  ['heavy.png', 'is over the limit of 3 MiB'],
])('%s is left out with a warning', async (name, why) => {
  expect(await read(`![](${name})`)).toEqual({
    images: [],
    warnings: [expect.stringContaining(`${name} ${why}`)],
  });
});

test('images past the limit are left out', async () => {
  const { images, warnings } = await read('![](1.png) ![](2.png) ![](3.png) ![](4.png) ![](5.png)');
  expect(images).toHaveLength(4);
  expect(warnings).toEqual([expect.stringContaining('5.png is over the limit of 4 images')]);
});

test('an issue from standard input reads no file', async () => {
  expect(await readIssueImages('![](assets/stripes.png)', '-')).toEqual({
    images: [],
    warnings: [expect.stringContaining('standard input')],
  });
});
