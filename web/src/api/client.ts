// Requests to the public API, typed by its OpenAPI document.
import { PATH_PREFIX } from "../shell/pathPrefix";
import { storedKey } from "./key";
import type { paths } from "./schema";
import type { Sent } from "./types";

type Method = "get" | "post" | "put" | "patch" | "delete";
export type Route<M extends Method = "get"> = {
  [P in keyof paths]: paths[P] extends Record<M, object> ? P : never;
}[keyof paths];
type Operation<M extends Method, P extends keyof paths> = paths[P] extends Record<M, infer O> ? O : never;
type ParameterGroup<O, Key extends string> = O extends { parameters: infer All }
  ? Key extends keyof All
    ? NonNullable<All[Key]>
    : unknown
  : never;
type Json<T> = T extends { content: { "application/json": infer Content } } ? Content : undefined;

/** A route's path parameters and query parameters, merged into one object. */
export type Params<P extends keyof paths, M extends Method = "get"> = ParameterGroup<Operation<M, P>, "path"> &
  ParameterGroup<Operation<M, P>, "query"> &
  object;
export type ApiResponse<P extends keyof paths, M extends Method = "get"> =
  Operation<M, P> extends { responses: infer All } ? Sent<Json<All[Exclude<keyof All, "default">]>> : never;
type Body<P extends keyof paths, M extends Method> = Operation<M, P> extends { requestBody: infer B } ? Json<B> : never;

/** A failed request. The message is the server's reason in plain words, and `status` is 0 if it did not respond. */
export class ApiError extends Error {
  readonly status: number;
  /** The path of the value at fault, such as `namespaces[0]`, if the server names one. */
  readonly field: string | undefined;

  constructor(status: number, reason: string, field?: string) {
    super(reason);
    this.status = status;
    this.field = field;
  }
}

export const isUnauthorised = (error?: Error | null) => error instanceof ApiError && error.status === 401;
export const isNotFound = (error: Error | null) => error instanceof ApiError && error.status === 404;
export const isUnreachable = (error: Error | null) => error instanceof ApiError && error.status === 0;

/** Returns an error's message for a place that is not beside its field. */
export function describeError(error: Error): string {
  const field = error instanceof ApiError && error.field?.replace(/\[.*?\]/g, "").replace(/[._]/g, " ");
  return field ? `${field}: ${error.message}` : error.message;
}

/** The event that `window` gets when an answer comes from a graph that is incomplete. */
export const INCOMPLETE_ANSWER = "headwater:incomplete-answer";

function apiUrl(route: string, params: object): string {
  const query = new URLSearchParams();
  let path = route;
  for (const [name, value] of Object.entries(params)) {
    if (route.includes(`{${name}}`)) path = path.replace(`{${name}}`, encodeURIComponent(value));
    else if (value !== undefined && value !== "") query.set(name, value);
  }
  return `/api/v1${path}${query.size ? `?${query}` : ""}`;
}

export function request(route: string, params: object, init: RequestInit = {}, key = storedKey()) {
  const headers = new Headers(key ? { Authorization: `Bearer ${key}` } : {});
  if (init.body) headers.set("Content-Type", "application/json");
  return send(apiUrl(route, params), { ...init, headers });
}

/** Requests one of the server's paths. Throws an `ApiError` unless the request succeeds. */
export async function send(path: string, init: RequestInit) {
  const response = await fetch(PATH_PREFIX + path, init).catch((error: unknown) => {
    throw init.signal?.aborted ? error : new ApiError(0, "The server did not answer. It may be down, or out of reach.");
  });
  if (response.headers.has("Headwater-Incomplete")) window.dispatchEvent(new Event(INCOMPLETE_ANSWER));
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  const reason = problem?.message ?? problem?.detail ?? `The server answered ${response.status}.`;
  throw new ApiError(response.status, reason, problem?.field ?? undefined);
}

export async function read<P extends Route>(
  route: P,
  params: Params<P>,
  signal?: AbortSignal,
): Promise<ApiResponse<P>> {
  return (await request(route, params, { signal })).json();
}

export async function write<M extends Exclude<Method, "get">, P extends Route<M>>(
  method: M,
  route: P,
  params: Params<P, M>,
  body?: Body<P, M>,
): Promise<ApiResponse<P, M>> {
  const response = await request(route, params, { method: method.toUpperCase(), body: JSON.stringify(body) });
  return response.status === 204 ? (undefined as ApiResponse<P, M>) : response.json();
}
