package foldgate.client

import kotlinx.coroutines.flow.StateFlow
import okhttp3.HttpUrl

/** A live view of a session or of a list. Any thread may use it. */
public interface Watch {
    /**
     * The view. It is connected only while this is collected, and the next collector resumes where the last left off.
     * `collectAsStateWithLifecycle` and `repeatOnLifecycle` therefore pause it in the background.
     */
    public val state: StateFlow<ViewState>

    /** Extends the view by [count] earlier rows, if it has any. Asking again before they come adds no more. */
    public fun loadEarlier(count: Int = 50)

    /** Connects again at once, asking for the token anew. Call it after a sign-in, or when the network returns. */
    public fun reconnect()

    public companion object {
        /** A window with no limit. */
        public const val ALL: Int = Int.MAX_VALUE
    }
}

/** A live view of one session. */
public class Session internal constructor(
    watch: Watch,
    private val transport: Transport,
    private val route: (kind: String, name: String) -> HttpUrl,
) : Watch by watch {
    /**
     * Gets a node with none of its values [cut][Node.truncated]. The view keeps its preview.
     *
     * @throws FoldgateException if it can't.
     */
    public suspend fun fetchNode(key: String): Node = transport.fetchNode(route("nodes", key))

    /**
     * Gets the bytes of the file with this [Attachment.href].
     *
     * @throws FoldgateException if it can't, as with 404 once the file's message has been deleted.
     */
    public suspend fun fetchFile(href: String): ByteArray =
        transport.fetchFile(route("files", href.substringAfterLast('/')))
}
