// Preloaded into a server. It dies as it reads a journal that holds the marker, as if that had used up its memory.
const { parse } = JSON;
JSON.parse = (text, reviver) => {
  if (String(text).includes('"step":"poison"')) process.kill(process.pid, 'SIGKILL');
  return parse(text, reviver);
};
