// A passage's audio arrives as scripts, which load the same from a file and from any server.

function runScript(source) {
  return new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: source });
    script.onload = script.onerror = () => {
      script.remove();
      if (script.flac) resolve(script.flac);
      else reject(new Error(`${source} cannot be read. Keep index.html beside its assets folder.`));
    };
    document.head.append(script);
  });
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes.buffer;
}

// Each channel's samples. Decoding at the file's own rate leaves them as they are.
async function loadChannels(source, fileSr) {
  const decoder = new OfflineAudioContext(1, 1, fileSr);
  const files = await runScript(source);
  const buffers = await Promise.all(files.map((file) => decoder.decodeAudioData(bytesOf(file))));
  return buffers.flatMap((buffer) => Array.from({ length: buffer.numberOfChannels }, (_, at) => buffer.getChannelData(at)));
}
