// The requests that `useChat` doesn't make.

export async function request(path: string, method = "GET"): Promise<Response> {
  const response = await fetch(`/api/${path}`, { method });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
