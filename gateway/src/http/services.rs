//! What the routes are served from.

use std::sync::Arc;

use axum::{extract::FromRef, http::StatusCode};

use super::problem::Problem;
use crate::{hub::Hub, index::Lists};

#[derive(Clone)]
pub struct Services {
    pub hub: Arc<Hub>,
    /// `None` if the index is off.
    pub lists: Option<Arc<Lists>>,
}

impl Services {
    pub fn lists(&self) -> Result<Arc<Lists>, Problem> {
        let detail = "lists of sessions need the setting `index`, which is off";
        self.lists.clone().ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, detail))
    }
}

impl FromRef<Services> for Arc<Hub> {
    fn from_ref(services: &Services) -> Self {
        services.hub.clone()
    }
}
