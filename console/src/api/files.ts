/** Files that go to the server, and files that come from it. */
import { client, dataOf, send } from "./client";
import { Failure } from "./failure";

const MIB = 1024 * 1024;
/** The console's name for an example, by which it knows the example's runs again. */
export const EXAMPLE_HISTORY = "example-history.csv";

export async function exampleFile(name: string): Promise<File> {
  const reply = await send(new Request(`/api/v1/examples/${name}`));
  return new File([await reply.blob()], `example-${name}`);
}

/** Uploads a file, and gives its id. */
export async function upload(file: File, mostMib = Infinity): Promise<string> {
  if (file.size === 0) {
    throw new Failure(`${file.name} is empty. Export it again.`, 422);
  }
  if (file.size > mostMib * MIB) {
    const reason = `${file.name} is larger than the ${mostMib} MiB that this server takes. Export a shorter period.`;
    throw new Failure(reason, 413);
  }
  const stored = await dataOf(
    client.POST("/api/v1/uploads", {
      params: { query: { name: file.name } },
      headers: { "Content-Type": "application/octet-stream" },
      body: file.name,
      bodySerializer: () => file,
    }),
  );
  return stored.id;
}

/** Saves the answer to a request as a file, byte for byte. */
export async function download(request: Request, name: string): Promise<void> {
  const reply = await send(request);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await reply.blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
