// Typed state in the query string. `useParam` is `useState` for anything that a copied link should show again.
import { useCallback, useMemo } from "react";
import { useLocationProperty } from "wouter/use-browser-location";
import { setQuery } from "./urls";

/** How a value is written in the address. `parse` must accept any text, since people edit links. */
export interface Param<T> {
  name: string;
  parse: (text: string | undefined) => T;
  /** Returns nothing for the default value, which is left out of the address. */
  format: (value: T) => string | undefined;
}

export const textParam = (name: string): Param<string | undefined> => ({
  name,
  parse: (text) => text,
  format: (value) => value,
});

export const flagParam = (name: string): Param<boolean> => ({
  name,
  parse: Boolean,
  format: (value) => (value ? "1" : undefined),
});

/** A whole number from 1 to `max`. */
export const countParam = (name: string, fallback: number, max = Number.MAX_SAFE_INTEGER): Param<number> => ({
  name,
  parse: (text = "") => (/^[1-9]\d*$/.test(text) ? Math.min(Number(text), max) : fallback),
  format: (value) => (value === fallback ? undefined : `${value}`),
});

/** One of some words. The first is the default. */
export const choiceParam = <const T extends string>(name: string, choices: readonly [T, ...T[]]): Param<T> => ({
  name,
  parse: (text) => choices.find((choice) => choice === text) ?? choices[0],
  format: (value) => (value === choices[0] ? undefined : value),
});

/** A list of texts, which may themselves contain commas. */
export const listParam = (name: string): Param<string[]> => ({
  name,
  parse: (text) => (text ? text.split(",") : []).map((item) => item.replaceAll("%2C", ",").replaceAll("%25", "%")),
  format: (items) => items.map((item) => item.replaceAll("%", "%25").replaceAll(",", "%2C")).join(","),
});

/** Returns the change that sets a parameter, for a link or for `setQuery` with several changes at once. */
export const paramChange = <T>(param: Param<T>, value: T) => ({ [param.name]: param.format(value) });

/** Reads and sets one parameter. Define `param` outside the component, so that the value keeps its identity. */
export function useParam<T>(param: Param<T>): [T, (value: T) => void] {
  const text = useLocationProperty(() => new URLSearchParams(location.search).get(param.name) ?? "");
  const value = useMemo(() => param.parse(text || undefined), [param, text]);
  return [value, useCallback((next: T) => setQuery(paramChange(param, next)), [param])];
}
