//! Values of the application's own that can change or go, and so are rows.

use serde_json::Value;

use super::{Kind, Ledger, Row};
use crate::event::{Body, RowId};

impl Ledger<'_> {
    pub(in crate::formats) fn add_custom(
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

    pub(in crate::formats) fn set_custom(&mut self, row: RowId, name: &str, value: &Value) {
        self.rename_custom(row, Some(name));
        if let Some(Row { id, .. }) = self.book.rows.get(row) {
            self.out.emit(self.book, Some(row), Body::Custom { id: Some(id), name, value });
        }
    }

    pub(in crate::formats) fn patch_custom(
        &mut self,
        row: RowId,
        name: Option<&str>,
        patch: &[Value],
    ) {
        self.rename_custom(row, name);
        if let Some(Row { id, .. }) = self.book.rows.get(row) {
            self.out.emit(self.book, Some(row), Body::CustomPatch { id, name, patch });
        }
    }

    fn rename_custom(&mut self, row: RowId, name: Option<&str>) {
        if let (Some(Kind::Custom(held)), Some(name)) = (self.book.rows.kind_mut(row), name) {
            name.clone_into(held);
        }
    }
}
