//! Values of the application's own that can change or go, and so are rows.

use serde_json::Value;

use super::Ledger;
use crate::{
    conversation::Kind,
    event::{Body, RowId},
};

impl Ledger<'_> {
    pub(crate) fn add_custom(
        &mut self,
        id: &str,
        message_id: Option<&str>,
        name: &str,
        value: &Value,
    ) -> RowId {
        let row = self.add(id, message_id, Kind::Custom(name.into()));
        self.set_custom(row, name, value);
        row
    }

    pub(crate) fn set_custom(&mut self, row: RowId, name: &str, value: &Value) {
        self.rename_custom(row, Some(name));
        self.tell(row, |id| Body::Custom { id: Some(id), name, value });
    }

    pub(crate) fn patch_custom(&mut self, row: RowId, name: Option<&str>, patch: &[Value]) {
        self.rename_custom(row, name);
        self.tell(row, |id| Body::CustomPatch { id, name, patch });
    }

    fn rename_custom(&mut self, row: RowId, name: Option<&str>) {
        if let (Some(Kind::Custom(held)), Some(name)) = (self.conversation.rows.kind_mut(row), name)
        {
            name.clone_into(held);
        }
    }
}
