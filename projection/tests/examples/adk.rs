//! ADK.
