// Requests to the public API, typed by its OpenAPI document.
import { storedKey } from "./key";
import type { paths } from "./schema";
import type { Sent } from "./types";

type Method = "get" | "post" | "patch" | "delete";
export type Route<M extends Method = "get"> = {
  [P in keyof paths]: paths[P] extends Record<M, object> ? P : never;
}[keyof paths];
type Operation<M extends Method, P extends keyof paths> = paths[P] extends Record<M, infer O> ? O : never;
type Part<O, Key extends string> = O extends { parameters: infer All }
  ? Key extends keyof All
    ? NonNullable<All[Key]>
    : unknown
  : never;
type Json<T> = T extends { content: { "application/json": infer Content } } ? Content : undefined;

/** A route's path and query parameters, in one object. */
export type Params<P extends keyof paths, M extends Method = "get"> = Part<Operation<M, P>, "path"> &
  Part<Operation<M, P>, "query"> &
  object;
export type Answer<P extends keyof paths, M extends Method = "get"> =
  Operation<M, P> extends { responses: infer All } ? Sent<Json<All[Exclude<keyof All, "default">]>> : never;
type Body<P extends keyof paths, M extends Method> = Operation<M, P> extends { requestBody: infer B } ? Json<B> : never;

/** A request that failed. Its message is the server's own reason, and its status is 0 if nothing answered. */
export class Problem extends Error {
  readonly status: number;

  constructor(status: number, reason: string) {
    super(reason);
    this.status = status;
  }
}

function addressOf(route: string, params: object): string {
  const query = new URLSearchParams();
  let path = route;
  for (const [name, value] of Object.entries(params)) {
    if (route.includes(`{${name}}`)) path = path.replace(`{${name}}`, encodeURIComponent(value));
    else if (value !== undefined && value !== "") query.set(name, value);
  }
  return `/api/v1${path}${query.size ? `?${query}` : ""}`;
}

export async function request(route: string, params: object, init: RequestInit = {}, key = storedKey()) {
  const headers = new Headers(key ? { Authorization: `Bearer ${key}` } : {});
  if (init.body) headers.set("Content-Type", "application/json");
  const response = await fetch(addressOf(route, params), { ...init, headers }).catch((error: unknown) => {
    throw init.signal?.aborted ? error : new Problem(0, "The server did not answer. It may be down, or out of reach.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  throw new Problem(response.status, problem?.detail ?? `The server answered ${response.status}.`);
}

export async function read<P extends Route>(route: P, params: Params<P>, signal?: AbortSignal): Promise<Answer<P>> {
  return (await request(route, params, { signal })).json();
}

export async function write<M extends Exclude<Method, "get">, P extends Route<M>>(
  method: M,
  route: P,
  params: Params<P, M>,
  body?: Body<P, M>,
): Promise<Answer<P, M>> {
  const response = await request(route, params, { method: method.toUpperCase(), body: JSON.stringify(body) });
  return response.status === 204 ? (undefined as Answer<P, M>) : response.json();
}
