// Parses, compresses and sorts, in interpreted and then in optimised code.
const zlib = require("zlib");

function checksum(text) {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (Math.imul(sum, 31) + text.charCodeAt(i)) | 0;
  return sum;
}

function round(items) {
  const text = JSON.stringify(items);
  text.match(/\d+/g);
  zlib.deflateSync(text);
  JSON.parse(text).sort((a, b) => (a.name < b.name ? -1 : 1));
  return [text, text, text, text].map(checksum);
}

const items = Array.from({ length: 2000 }, (_, id) => ({ id, name: `item ${(id * 7919) % 10007}` }));
while (process.cpuUsage().user < 1.5e6) round(items);
