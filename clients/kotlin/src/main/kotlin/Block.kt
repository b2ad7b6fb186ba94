package foldgate.client

import kotlinx.serialization.DeserializationStrategy
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonContentPolymorphicSerializer
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive

/** A piece of a reply. One of a type that this library doesn't know is an [Attachment] with that type. */
@Serializable(BlockSerializer::class)
public sealed interface Block {
    @Serializable
    public data class Text(val text: String) : Block

    @Serializable
    public data class Reasoning(val text: String) : Block
}

/**
 * An image, a file or a source. A model or a tool chose its [url], so don't load that unasked.
 *
 * @property href For a large file that the log itself holds, whose [url] is then cut. [Session.fetchFile] gives it.
 * @property size That file's size in bytes.
 */
@Serializable
public data class Attachment(
    val type: AttachmentType,
    val mediaType: String? = null,
    val name: String? = null,
    val url: String? = null,
    val id: String? = null,
    val href: String? = null,
    val size: Long? = null,
) : Block

internal object BlockSerializer : JsonContentPolymorphicSerializer<Block>(Block::class) {
    public override fun selectDeserializer(element: JsonElement): DeserializationStrategy<Block> =
        when (element.jsonObject["type"]?.jsonPrimitive?.content) {
            "text" -> Block.Text.serializer()
            "reasoning" -> Block.Reasoning.serializer()
            else -> Attachment.serializer()
        }
}
