// The API key that this browser has signed in with.
const ITEM = "headwater.key";

export const storedKey = () => sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM);

export function forgetKey() {
  sessionStorage.removeItem(ITEM);
  localStorage.removeItem(ITEM);
}

export function keepKey(key: string, remember: boolean) {
  forgetKey();
  (remember ? localStorage : sessionStorage).setItem(ITEM, key);
}
