package foldgate.client

import java.io.IOException

/** Why a stream was lost or refused, or a node or a file could not be fetched. */
public sealed class FoldgateException(message: String, cause: Throwable? = null) : IOException(message, cause) {
    /** The gateway could not be reached, or the connection broke. */
    public class Network(cause: Throwable) : FoldgateException("The connection failed: $cause", cause)

    /** The gateway was silent for too long. */
    public class Timeout(cause: Throwable) : FoldgateException("The gateway did not answer in time", cause)

    /** The gateway, or a proxy before it, gave something other than what was asked for. */
    public class Http(public val status: Int, public val detail: String?) :
        FoldgateException(listOfNotNull("HTTP $status", detail).joinToString(": "))

    /** The gateway ended the stream. */
    public class Ended(public val reason: EndReason, public val detail: String?) :
        FoldgateException(listOfNotNull("The gateway ended the stream (${reason.name})", detail).joinToString(": "))

    /** What came could not be read, or did not fit the view. A stream then starts again from a snapshot. */
    public class BadFrame(cause: Throwable) : FoldgateException("Bad data from the gateway: ${cause.message}", cause)

    /** The token callback threw, took too long, or gave text that is no token. */
    public class Token(cause: Throwable) : FoldgateException("Could not get a token: $cause", cause)
}
