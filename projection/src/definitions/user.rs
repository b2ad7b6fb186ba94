//! A person's prompt.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    composer::Composer,
    support::{InputText, previews},
};
use crate::{
    assembler::{
        Change, Context, Definition, Editor, Incremental, Lens, Match, ShownAttachment, View,
    },
    event::{Body, Event, Item, VersionLists},
    stored::is_default,
};

pub(crate) struct User;

/// What a person wrote. The node's `id` is the producer's message id.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UserData {
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<ShownAttachment>,
    /// Present if it was sent while the agent was running.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    steering: bool,
    /// Who wrote it, where the producer says.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// The application's own JSON about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Value>,
    /// Present once it has been edited or answered again.
    #[serde(skip_serializing_if = "Option::is_none")]
    versions: Option<VersionLists>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Prompt {
    pub input: InputText,
    #[serde(default, skip_serializing_if = "is_default")]
    steering: bool,
    /// As JSON text, which takes a fraction of a `Value`'s memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    versions: Option<Box<VersionLists>>,
}

impl Prompt {
    pub fn text(&self) -> &str {
        self.input.text.as_str()
    }

    pub fn metadata(&self) -> Option<Value> {
        serde_json::from_str(self.metadata.as_deref()?).ok()
    }
}

impl Definition for User {
    type State = Prompt;
    type Data = UserData;

    fn kind(&self) -> &str {
        "user"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::Input { id, source: None, fresh: true, .. } => Some(Match::Start(id.into())),
            Body::Input { id, source: None, .. } => Some(Match::Update(id.into())),
            Body::Speaker { item: Item::Input, id, .. }
            | Body::PromptMetadata { id, .. }
            | Body::PromptVersions { id, .. } => Some(Match::Known(id.into())),
            Body::Retract { item: Item::Input, id, .. } => Some(Match::Remove(id.into())),
            _ => None,
        }
    }

    fn start(&self, event: &Event<'_>, context: &Context<'_>) -> Prompt {
        let claimed = |id| {
            context.previous_state::<Composer>().is_some_and(|inbox| inbox.was_taken_mid_turn(id))
        };
        let steering =
            matches!(event.body, Body::Input { id, steering, .. } if steering || claimed(id));
        Prompt { steering, ..Prompt::default() }
    }

    fn update(&self, state: &mut Prompt, event: &Event<'_>, context: &Context<'_>) -> Change {
        match event.body {
            Body::PromptMetadata { metadata, .. } => {
                Change::assign(&mut state.metadata, Some(metadata.to_string().into()))
            }
            Body::PromptVersions { versions, .. } => {
                Change::assign(&mut state.versions, versions.cloned().map(Box::new))
            }
            _ => state.input.update(&event.body, context, |_| true),
        }
    }

    fn is_finished(&self, state: &Prompt) -> bool {
        !state.input.is_streaming
    }

    fn view(&self, state: &Prompt, lens: &mut Lens) -> Option<View<UserData>> {
        let attachments = previews(&state.input.attachments, lens, "/data");
        Some(View::new(UserData {
            text: state.input.text.as_str().into(),
            attachments,
            steering: state.steering,
            name: state.input.name.clone(),
            metadata: state.metadata(),
            versions: state.versions.as_deref().cloned(),
        }))
    }
}

impl Incremental for User {
    fn edit(&self, state: &mut Prompt, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        state.input.edit(&event.body, editor, |_| true)
    }
}
