// The names that this browser follows by Web Push. It keeps the list, and sends all of it with each change.

import { ApiError, rpc } from "./api.js";

const STORED = `following:${location.pathname.replace(/[^/]*$/, "")}`;
const RENEW_AFTER_MS = 7 * 86_400_000;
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

export const followedNames = () => (canPush() && Notification.permission === "granted" && stored().names) || [];
export const isFollowed = (name) => followedNames().some((each) => each.toLowerCase() === name.toLowerCase());

export async function follow(name) {
  // First, while the tap still counts as the visitor's own doing.
  if ((await Notification.requestPermission()) !== "granted") {
    throw new ApiError("Notifications are blocked. Allow them for this site in your browser's settings, then try again.");
  }
  await send([...followedNames(), name], await subscribe());
}

export async function unfollow(name) {
  const names = followedNames().filter((each) => each.toLowerCase() !== name.toLowerCase());
  const subscription = await subscribe();
  await send(names, subscription);
  if (!names.length) await subscription.unsubscribe();
}

// Browsers replace a push address now and then, and the other side may have been restored from a backup.
export async function renew() {
  const names = followedNames();
  if (!names.length) return;
  const subscription = await subscribe();
  const { address, sentAt } = stored();
  if (subscription.endpoint !== address || Date.now() - sentAt > RENEW_AFTER_MS) await send(names, subscription);
}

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

async function send(names, subscription) {
  const { endpoint: address, keys } = subscription.toJSON();
  await rpc("set_push_follows", { address, p256dh: keys.p256dh, auth: keys.auth, names: names.join() });
  localStorage.setItem(STORED, JSON.stringify({ names, address, sentAt: Date.now() }));
}
