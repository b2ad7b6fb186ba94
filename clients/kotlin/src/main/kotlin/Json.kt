package foldgate.client

import kotlinx.serialization.json.Json

/** Every call names its serializer, since looking one up takes reflection, which R8 can break. */
internal val json = Json {
    ignoreUnknownKeys = true
    classDiscriminator = "op"
}

/** Runs [block], and reports JSON of the wrong shape, or an operation that doesn't fit, as a bad frame. */
internal inline fun <T> decoding(block: () -> T): T = try {
    block()
} catch (error: IllegalArgumentException) {
    throw FoldgateException.BadFrame(error)
}
