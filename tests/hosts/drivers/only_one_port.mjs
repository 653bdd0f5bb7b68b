// Loaded before a client. It ends the process instead of connecting to anything but the test's site.
import net from "node:net";

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...words) {
  const [to] = words.flat();
  if (to.host !== "127.0.0.1" || String(to.port) !== process.env.SITE_PORT) process.exit(99);
  return connect.apply(this, words);
};
