apiVersion: v2
name: foldgate
description: Folds AI agent events from Redis Streams into view diffs over SSE
type: application
version: 0.2.0
appVersion: 0.2.0
