// The service worker. It shows notifications and opens their page, and never stands between the site and the network.

self.addEventListener("install", () => self.skipWaiting());

// A stop that the site could not be told of waits in the cache, where js/push.js put it.
const sendUnsentStop = () =>
  navigator.locks.request("following", async () => {
    const cache = await caches.open("following");
    const request = await (await cache.match("unsent-stop"))?.json();
    if (!request) return;
    const response = await fetch(request.url, { ...request.options, signal: AbortSignal.timeout(15_000) }).catch(() => null);
    if (response?.ok) await cache.delete("unsent-stop");
  });

self.addEventListener("message", (event) => event.waitUntil(sendUnsentStop()));

self.addEventListener("push", (event) => {
  const { title, body, page, tag } = event.data.json();
  event.waitUntil(self.registration.showNotification(title, { body, tag, icon: "art/icon.png", data: page }));
  event.waitUntil(sendUnsentStop());
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(self.clients.openWindow(self.registration.scope + event.notification.data));
});
