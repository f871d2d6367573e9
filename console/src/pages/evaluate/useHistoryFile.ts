/** The file that was chosen last. An earlier file's upload is forgotten at once, so it can never be started. */
import { skipToken, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { randomId } from "../../api/client";
import { EXAMPLE_HISTORY, exampleFile, upload } from "../../api/files";

/** The example is fetched when it is needed. */
export type Chosen = File | "example";

export interface HistoryFile {
  choose: (file: Chosen) => void;
  name?: string;
  uploadId?: string;
  isUploading: boolean;
  error: unknown;
  retry: () => unknown;
}

async function send(chosen: Chosen, mostMib: number): Promise<string> {
  const file = chosen === "example" ? await exampleFile("history.csv") : chosen;
  return upload(file, mostMib);
}

export function useHistoryFile(mostMib: number, first?: Chosen): HistoryFile {
  const [choice, setChoice] = useState(() => ({ id: randomId(), file: first }));
  const { file } = choice;
  const uploading = useQuery({
    queryKey: ["upload", choice.id],
    queryFn: file ? () => send(file, mostMib) : skipToken,
    staleTime: Infinity,
    gcTime: 0,
    refetchOnWindowFocus: false,
  });

  return {
    choose: (file) => setChoice({ id: randomId(), file }),
    name: file === "example" ? EXAMPLE_HISTORY : file?.name,
    uploadId: uploading.data,
    isUploading: uploading.isFetching,
    error: uploading.error,
    retry: uploading.refetch,
  };
}
