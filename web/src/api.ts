import type { Page } from "./types";

/** A response with an error status. A network failure is fetch's own TypeError. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly body: { error?: string; code?: string; page?: Page },
  ) {
    super(body.error);
  }
}

/** Send `body` as JSON, or as it is if it is a form. */
export async function sendRequest(method: string, path: string, body?: object): Promise<Response> {
  const options =
    body instanceof FormData
      ? { body }
      : body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(path, { method, ...options });
  if (!response.ok) throw new ApiError(response.status, await response.json());
  return response;
}

export async function callApi<Result>(
  method: string,
  path: string,
  body?: object,
): Promise<Result> {
  return (await sendRequest(method, path, body)).json();
}

export function getErrorCode(error: unknown): string {
  return error instanceof ApiError ? (error.body.code ?? "") : "Offline";
}
