// The accept commands, and their copy buttons.

// A downloaded report is no longer where the run wrote it, but a page that is opened from a file knows where it is.
if (location.protocol === "file:" && !location.host) {
  const folder = decodeURIComponent(new URL(".", location).pathname).slice(0, -1);
  let argument = /^[\w./-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`;
  if (/^\/[A-Za-z]:/.test(folder)) argument = `"${folder.slice(1)}"`;
  for (const start of document.querySelectorAll(".accept")) start.textContent = `pytest-kudio accept ${argument}`;
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".copy")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  // Not navigator.clipboard, which a page from a plain HTTP server does not have.
  target.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});
