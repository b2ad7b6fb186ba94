//! OpenAI Agents.
