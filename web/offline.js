// The service worker. It answers from the network while there is one, and otherwise from its copy of the site.
// build.js defines FILES, which are copied at once, LATER, which are copied on first use, and VERSION.

const { scope } = self.registration;
const cacheName = `circlet ${scope} ${VERSION}`;
const known = new Set([...FILES, ...LATER].map((file) => new URL(file, scope).href));

self.addEventListener("install", (event) => {
  self.skipWaiting();
  event.waitUntil(caches.open(cacheName).then((cache) => cache.addAll(FILES)));
});

self.addEventListener("activate", (event) => {
  const isOlder = (name) => name.startsWith(`circlet ${scope} `) && name !== cacheName;
  const dropOlder = async () =>
    Promise.all((await caches.keys()).filter(isOlder).map((name) => caches.delete(name)));
  event.waitUntil(Promise.all([dropOlder(), self.clients.claim()]));
});

self.addEventListener("fetch", (event) => {
  const url = event.request.url.replace(/[?#].*/, "").replace(/\/$/, "/index.html");
  if (known.has(url)) event.respondWith(answer(event.request, url));
});

async function answer(request, url) {
  const cache = await caches.open(cacheName);
  const copy = await cache.match(url, { ignoreVary: true });
  const response = await fetch(request).catch(() => copy ?? Response.error());
  if (!copy && response.ok) cache.put(url, response.clone());
  return response;
}
