//! Text that reached the model without a person typing it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::support::InputText;
use crate::{
    assembler::{Change, Context, Definition, Editor, Incremental, Lens, Match, View},
    event::{Body, Event, Item},
    selection::Part,
};

pub(crate) struct InjectedContext;

/// Injected, system or developer text.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ContextData {
    text: String,
    /// Who injected it, such as `system`, `plugin` or `agent-instructions`.
    source: String,
    /// Who wrote it, where the producer says.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Injection {
    pub input: InputText,
    pub source: String,
}

impl Definition for InjectedContext {
    type State = Injection;
    type Data = ContextData;

    fn kind(&self) -> &str {
        "context"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::Input { id, source: Some(_), fresh: true, .. } => Some(Match::Start(id.into())),
            Body::Input { id, source: Some(_), .. } => Some(Match::Update(id.into())),
            Body::Speaker { item: Item::Input, id, .. } => Some(Match::Known(id.into())),
            Body::Retract { item: Item::Input, id, .. } => Some(Match::Remove(id.into())),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Injection {
        Injection::default()
    }

    fn update(&self, state: &mut Injection, event: &Event<'_>, context: &Context<'_>) -> Change {
        let change = state.input.update(&event.body, context, |lens| !lens.hides(Part::Context));
        if let Body::Input { source: Some(source), .. } = event.body
            && state.source != source
        {
            state.source = source.into();
            return Change::ANY;
        }
        change
    }

    fn is_finished(&self, state: &Injection) -> bool {
        !state.input.is_streaming
    }

    fn view(&self, state: &Injection, lens: &mut Lens) -> Option<View<ContextData>> {
        let data = || ContextData {
            text: state.input.text.as_str().into(),
            source: state.source.clone(),
            name: state.input.name.clone(),
        };
        (!lens.hides(Part::Context)).then(data).map(View::new)
    }
}

impl Incremental for InjectedContext {
    fn edit(&self, state: &mut Injection, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        let has_new_source = matches!(event.body, Body::Input { source: Some(source), .. } if source != state.source);
        !has_new_source && state.input.edit(&event.body, editor, |lens| !lens.hides(Part::Context))
    }
}
