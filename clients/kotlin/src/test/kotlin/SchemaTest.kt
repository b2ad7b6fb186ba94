package foldgate.client

import kotlinx.serialization.descriptors.PrimitiveKind
import kotlinx.serialization.descriptors.SerialDescriptor
import kotlinx.serialization.descriptors.StructureKind
import kotlinx.serialization.descriptors.elementDescriptors
import kotlinx.serialization.descriptors.elementNames
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import java.io.File
import java.lang.reflect.Modifier
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue

/** Fails when the schema has a kind, a field, a type or a status that the Kotlin types lack, or the other way round. */
class SchemaTest {
    private val schema = parse(File("../../schema/foldgate.schema.json").readText())
    private val seen = mutableSetOf<String>()

    @Test
    fun `every kind has its type`() {
        val shapes = (schema / "properties" / "nodes" / "properties").jsonObject
        assertEquals(shapes.keys, kinds.keys)
        for ((kind, shape) in shapes) compare(shape, kinds.getValue(kind).descriptor, kind)
    }

    @Test
    fun `the envelope and the frames have their fields`() {
        val frames = (schema / "properties" / "frames" / "properties").jsonObject
        assertEquals(setOf("snapshot", "patch", "ping", "end"), frames.keys)
        compare(definition("Node"), Envelope.serializer().descriptor, "Node")
        // A tag comes only on a shared connection, and a snapshot is applied alike whatever its reason.
        compareFields(definition("Snapshot"), Snapshot.serializer().descriptor, "Snapshot", setOf("tag", "reason"))
        compareFields(definition("Patch"), Patch.serializer().descriptor, "Patch", setOf("tag"))
        compareFields(definition("Ping"), Ping.serializer().descriptor, "Ping", setOf("tag"))
        compareFields(definition("End"), End.serializer().descriptor, "End", setOf("tag"))
    }

    @Test
    fun `every part that can be hidden has its name`() {
        val parameter = parse(File("../../schema/openapi.json").readText()) / "components" / "parameters" / "hide"
        assertEquals(names(parameter / "schema" / "items"), constants(Part::class.java.name))
    }

    private fun definition(name: String) = schema / "\$defs" / name

    private fun compare(given: JsonElement, type: SerialDescriptor, at: String) {
        val name = type.serialName.removeSuffix("?")
        val shape = given as? JsonObject ?: JsonObject(emptyMap())
        val reference = shape["\$ref"]?.text?.substringAfterLast('/')
        val choices = shape["anyOf"]?.jsonArray?.filter { it.jsonObject["type"]?.text != "null" }
        val jsonType = shape["type"]?.let { (it as? JsonArray)?.first() ?: it }?.text
        when {
            // A node stays JSON until it is applied.
            reference == "Node" -> assertEquals(JsonObject.serializer().descriptor, type, at)

            reference != null -> if (seen.add("$reference $name")) compare(definition(reference), type, reference)

            choices?.size == 1 -> compare(choices.single(), type, at)

            at == "Op" -> compareVariants(shape.getValue("oneOf").jsonArray, "op", operations(type))

            at == "Block" -> {
                val texts = listOf(Block.Text.serializer(), Block.Reasoning.serializer()).map { it.descriptor }
                compareVariants(choices!!.dropLast(1), "type", listOf("text", "reasoning").zip(texts).toMap())
                compare(choices.last(), Attachment.serializer().descriptor, "Attachment")
            }

            "enum" in shape || "oneOf" in shape -> assertEquals(names(shape), constants(name), at)

            "properties" in shape -> compareFields(shape, type, at)

            jsonType == null -> assertEquals(JsonElement.serializer().descriptor.serialName, name, at)

            else -> {
                assertEquals(KINDS[jsonType], type.kind, at)
                shape["items"]?.let { compare(it, type.getElementDescriptor(0), "$at[]") }
                shape["additionalProperties"]?.let { compare(it, type.getElementDescriptor(1), "$at{}") }
            }
        }
    }

    private fun operations(type: SerialDescriptor) =
        type.getElementDescriptor(1).elementDescriptors.associateBy { it.serialName }

    private fun compareVariants(shapes: List<JsonElement>, tag: String, types: Map<String, SerialDescriptor>) {
        val byName = shapes.associateBy { (it / "properties" / tag / "const").text }
        assertEquals(byName.keys, types.keys)
        for ((name, shape) in byName) compareFields(shape, types.getValue(name), name, setOf(tag))
    }

    private fun compareFields(shape: JsonElement, type: SerialDescriptor, at: String, unread: Set<String> = setOf()) {
        val fields = (shape / "properties").jsonObject - unread
        val required = shape.jsonObject["required"]?.jsonArray.orEmpty().map { it.text }
        assertEquals(fields.keys, type.elementNames.toSet(), at)
        for ((name, field) in fields) {
            val index = type.getElementIndex(name)
            val fieldType = type.getElementDescriptor(index)
            val allowed = (field as? JsonObject)?.run { get("type") ?: get("anyOf") }
            assertEquals(name !in required, type.isElementOptional(index), "whether $at.$name is optional")
            assertTrue(fieldType.isNullable || "\"null\"" !in "$allowed", "$at.$name may be null")
            compare(field, fieldType, "$at.$name")
        }
    }

    private fun names(shape: JsonElement): Set<String> =
        (shape.jsonObject["enum"]?.jsonArray ?: (shape / "oneOf").jsonArray.map { it / "const" })
            .mapTo(mutableSetOf()) { it.text }

    /** A value class's constants are compiled to static strings. */
    private fun constants(className: String): Set<String> = Class.forName(className).declaredFields
        .filter { Modifier.isStatic(it.modifiers) && it.type == String::class.java }
        .mapTo(mutableSetOf()) { it.apply { isAccessible = true }.get(null) as String }

    private companion object {
        val KINDS = mapOf(
            "string" to PrimitiveKind.STRING,
            "integer" to PrimitiveKind.LONG,
            "number" to PrimitiveKind.DOUBLE,
            "boolean" to PrimitiveKind.BOOLEAN,
            "array" to StructureKind.LIST,
            "object" to StructureKind.MAP,
        )
    }
}
