"""The mock models, which answer over HTTP so that each SDK does its own parsing."""
