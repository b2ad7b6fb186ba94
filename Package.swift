// swift-tools-version: 6.0
// The Swift client, in clients/swift. SwiftPM finds a package only at the root of its repository.
import PackageDescription

let package = Package(
  name: "Foldgate",
  platforms: [.iOS(.v16), .macOS(.v13), .tvOS(.v16), .visionOS(.v1)],
  products: [.library(name: "Foldgate", targets: ["Foldgate"])],
  targets: [
    .target(name: "Foldgate", path: "clients/swift/Sources"),
    .testTarget(name: "FoldgateTests", dependencies: ["Foldgate"], path: "clients/swift/Tests"),
  ]
)
