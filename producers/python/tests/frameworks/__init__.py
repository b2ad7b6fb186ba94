"""The real agent frameworks on mock models, through Redis and a gateway to a viewer."""

import os

# The frameworks read these as they are imported. With them, none reports to anybody or looks for
# the credentials of a cloud.
os.environ.update(
    AWS_CONFIG_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    GOOGLE_GENAI_USE_ENTERPRISE="false",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    NO_GCE_CHECK="true",
    OPENAI_AGENTS_DISABLE_TRACING="true",
    OTEL_SDK_DISABLED="true",
)
