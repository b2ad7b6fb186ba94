// A chat made of assistant-ui's own primitives. It writes each render of a message to `window.renders`.
import {
  ActionBarPrimitive,
  AssistantRuntimeProvider,
  AttachmentPrimitive,
  BranchPickerPrimitive,
  ComposerPrimitive,
  ErrorPrimitive,
  MessagePrimitive,
  SimpleImageAttachmentAdapter,
  ThreadPrimitive,
  type ToolCallMessagePartProps,
  useAuiState,
} from "@assistant-ui/react";
import type { ReactNode } from "react";
import { createRoot } from "react-dom/client";
import type { ChatMetadata } from "../../src/ai-sdk/index.js";
import { useFoldgateRuntime } from "../../src/assistant-ui/index.js";
import { createSession } from "../../src/index.js";

const query = new URLSearchParams(location.search);
const session = createSession({ id: "s", window: Number(query.get("window") ?? 50) });
const adapters = { attachments: new SimpleImageAttachmentAdapter() };
const count = (id: string): unknown => window.renders.push(id);

function Call({
  toolName,
  status,
  result,
  approval,
  respondToApproval,
  addResult,
}: ToolCallMessagePartProps): ReactNode {
  if (status.type !== "requires-action")
    return <p title={approval?.reason}>{`${toolName}: ${JSON.stringify(result)}`}</p>;
  if (!approval) return <button onClick={() => addResult("Oslo")}>Answer</button>;
  return [true, false].map((approved) => (
    <button
      key={String(approved)}
      onClick={() => void respondToApproval({ approved, reason: approved ? undefined : "Not that one" })}
    >
      {approved ? "Allow" : "Deny"}
    </button>
  ));
}

const Data = ({ name }: { name: string }): ReactNode => <p>{name}</p>;
const PARTS = { tools: { Fallback: Call }, data: { Fallback: Data } };

function Message(): ReactNode {
  const { id, role, status, metadata, content, createdAt } = useAuiState(({ message }) => message);
  count(id);
  return (
    <MessagePrimitive.Root
      role="article"
      data-status={status?.type}
      data-created={createdAt.getTime()}
      data-name={(metadata.custom as Partial<ChatMetadata>).foldgate?.name}
      data-parents={content.map((part) => "parentId" in part && part.parentId).join()}
    >
      <MessagePrimitive.Attachments>
        {({ attachment }) => (
          <p>
            {attachment.content?.map((part, at) => part.type === "image" && <img key={at} alt="" src={part.image} />)}
            <AttachmentPrimitive.Name />
          </p>
        )}
      </MessagePrimitive.Attachments>
      <MessagePrimitive.Parts components={PARTS} />
      <MessagePrimitive.Error>
        <ErrorPrimitive.Root>
          <ErrorPrimitive.Message />
        </ErrorPrimitive.Root>
      </MessagePrimitive.Error>
      {role === "user" ? (
        <ActionBarPrimitive.Edit aria-label="Edit" />
      ) : (
        <ActionBarPrimitive.Reload aria-label="Again" />
      )}
      <BranchPickerPrimitive.Root hideWhenSingleBranch>
        <BranchPickerPrimitive.Previous aria-label={`Previous of ${role}`} />
        <BranchPickerPrimitive.Number />/<BranchPickerPrimitive.Count />
        <BranchPickerPrimitive.Next aria-label={`Next of ${role}`} />
      </BranchPickerPrimitive.Root>
    </MessagePrimitive.Root>
  );
}

function Composer({ name }: { name: string }): ReactNode {
  return (
    <ComposerPrimitive.Root>
      <ComposerPrimitive.Input aria-label={name} />
      <ComposerPrimitive.Send>{`Send ${name}`}</ComposerPrimitive.Send>
    </ComposerPrimitive.Root>
  );
}

function App(): ReactNode {
  const runtime = useFoldgateRuntime({ session, id: "s", api: "/chat", adapters });
  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <ThreadPrimitive.LoadEarlier>Earlier</ThreadPrimitive.LoadEarlier>
      <ThreadPrimitive.Messages>
        {({ message }) => (message.composer.isEditing ? <Composer name="edit" /> : <Message />)}
      </ThreadPrimitive.Messages>
      <Composer name="prompt" />
      <ComposerPrimitive.AddAttachment>Attach</ComposerPrimitive.AddAttachment>
      <ComposerPrimitive.Cancel>Stop</ComposerPrimitive.Cancel>
    </AssistantRuntimeProvider>
  );
}

window.renders = [];
createRoot(document.querySelector("main")!).render(<App />);
