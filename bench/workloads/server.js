// Usage: node --expose-gc server.js SOCKET. Answers "heavy" by gathering and compressing an upload.
const net = require("net");
const readline = require("readline");
const zlib = require("zlib");
const deflate = require("util").promisify(zlib.deflate);

async function receive(count) {
  const chunks = Array.from({ length: count }, (_, index) =>
    Buffer.alloc(8192 + ((index * 7919) % 57344), `chunk ${index} `));
  const packed = await Promise.all(chunks.slice(0, 50).map((chunk) => deflate(chunk, { level: 1 })));
  return Buffer.concat(chunks).length + Buffer.concat(packed).length;
}

process.on("SIGTERM", () => process.exit(0));
net.createServer(async (connection) => {
  for await (const request of readline.createInterface({ input: connection })) {
    const size = request === "heavy" ? await receive(800) : Buffer.alloc(8192, request).length;
    if (request === "heavy") gc();
    connection.write(`${size}\n`);
  }
}).listen(process.argv[2]);
