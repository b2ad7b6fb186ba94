export type { History, HistoryFormat } from "./history.js";
export { WriteError } from "./log.js";
export { createProducer } from "./producer.js";
export type { Producer, ProducerOptions } from "./producer.js";
export { agUiRequest, aiSdkRequest, type RequestOptions, type Sender } from "./requests.js";
export type { Agent, Run, RunOptions } from "./run.js";
export type { Events } from "./streams.js";
export type { Update } from "./update.js";
