//! LangGraph.
