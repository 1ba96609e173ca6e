// The names that this browser follows by Web Push. It keeps the list, and sends all of it with each change.

import { ApiError, requestFor, rpc } from "./api.js";

const STORED = `following:${location.pathname.replace(/[^/]*$/, "")}`;
const RENEW_AFTER_MS = 7 * 86_400_000;
const UNSUBSCRIBE_WITHIN_MS = 3000;
// The service worker knows these too: the name of a cache and of a lock, and where a stop waits in that cache.
const SHARED = "following";
const UNSENT = "unsent-stop";
const WORKER = "notifications.js";
const policy = window.trustedTypes?.createPolicy("service-worker", { createScriptURL: () => WORKER });

export const canPush = () => "serviceWorker" in navigator && "PushManager" in window && "Notification" in window;

function stored() {
  try {
    return JSON.parse(localStorage.getItem(STORED)) ?? {};
  } catch {
    return {};
  }
}

const store = (changes) => localStorage.setItem(STORED, JSON.stringify({ ...stored(), ...changes }));
const without = (names, others) => names.filter((name) => !others.some((other) => other.toLowerCase() === name.toLowerCase()));
// A list that is sent late must not undo a newer one, from this tab or another.
const inTurn = (work) => navigator.locks.request(SHARED, work);

export const followedNames = () => (canPush() && Notification.permission === "granted" && stored().names) || [];
export const isFollowed = (name) => !without([name], followedNames()).length;

export async function follow(names) {
  // First, while the tap still counts as the visitor's own doing.
  if ((await Notification.requestPermission()) !== "granted") {
    throw new ApiError("Notifications are blocked. Allow them for this site in your browser's settings, then try again.");
  }
  const subscription = await subscribe();
  await inTurn(() => send(subscription, names));
}

// It asks nothing of the push service, and cannot be refused. Resolves to whether the messages have stopped already:
// if not, the service worker goes on trying to tell the site.
export function unfollow(names) {
  store({ names: without(followedNames(), names) });
  return inTurn(async () => {
    const subscription = await (await ownRegistration())?.pushManager.getSubscription();
    if (!subscription) return true;
    const request = JSON.stringify(requestFor("set_push_follows", listFor(subscription, followedNames())));
    await caches.open(SHARED).then((cache) => cache.put(UNSENT, new Response(request))).catch(() => {});
    const told = send(subscription).then(() => true, () => false);
    const ended = !followedNames().length && unsubscribe(subscription);
    return (await Promise.all([told, ended])).includes(true);
  });
}

export async function retryStop() {
  if (canPush()) (await ownRegistration().catch(() => null))?.active?.postMessage("retry");
}

// Browsers replace a push address now and then, and the other side may have been restored from a backup.
export async function renew() {
  if (!followedNames().length) return;
  const subscription = await subscribe();
  const { address, sentAt } = stored();
  if (subscription.endpoint !== address || Date.now() - sentAt > RENEW_AFTER_MS) await inTurn(() => send(subscription));
}

// On a shared host, a folder above ours may have a service worker of its own.
async function ownRegistration() {
  const registration = await navigator.serviceWorker.getRegistration();
  return registration?.scope === new URL(".", location).href ? registration : null;
}

const unsubscribe = (subscription) =>
  Promise.race([subscription.unsubscribe().catch(() => false), new Promise((giveUp) => setTimeout(giveUp, UNSUBSCRIBE_WITHIN_MS, false))]);

async function subscribe() {
  const { key } = await rpc("push_key");
  if (!key) throw new ApiError("Notifications start once the first stream has been scanned.");
  try {
    await navigator.serviceWorker.register(policy?.createScriptURL("") ?? WORKER);
    const { pushManager } = await navigator.serviceWorker.ready;
    const wanted = { userVisibleOnly: true, applicationServerKey: key };
    return await pushManager.subscribe(wanted).catch(async (error) => {
      // It was made for an earlier key of ours.
      if (error.name !== "InvalidStateError") throw error;
      await (await pushManager.getSubscription())?.unsubscribe();
      return pushManager.subscribe(wanted);
    });
  } catch {
    throw new ApiError("This browser couldn't reach its push service. A private window never can.");
  }
}

function listFor(subscription, names) {
  const { endpoint: address, keys } = subscription.toJSON();
  return { address, p256dh: keys.p256dh, auth: keys.auth, names: names.join() };
}

async function send(subscription, added = []) {
  // Read anew after the wait, in which a name may have been stopped.
  const names = () => [...without(followedNames(), added), ...added];
  await rpc("set_push_follows", listFor(subscription, names()));
  store({ names: names(), address: subscription.endpoint, sentAt: Date.now() });
  await caches.open(SHARED).then((cache) => cache.delete(UNSENT)).catch(() => {});
}
