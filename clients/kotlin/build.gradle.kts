import org.jetbrains.kotlin.gradle.dsl.JvmTarget

plugins {
    `java-library`
    kotlin("jvm") version "2.3.20"
    kotlin("plugin.serialization") version "2.3.20"
}

group = "foldgate"

repositories {
    mavenCentral()
}

// The script `test` builds with exactly the `api` versions. Gradle takes an app's own where they are newer.
dependencies {
    api("com.squareup.okhttp3:okhttp:4.9.1")
    api("org.jetbrains.kotlinx:kotlinx-coroutines-core:1.10.2")
    api("org.jetbrains.kotlinx:kotlinx-serialization-json:1.9.0")
    // OkHttp 4.9.1 lacks later security fixes, so an app that names no version gets the last 4.x.
    runtimeOnly("com.squareup.okhttp3:okhttp:4.12.0")
    testImplementation(kotlin("test-junit"))
}

java {
    sourceCompatibility = JavaVersion.VERSION_1_8
    targetCompatibility = JavaVersion.VERSION_1_8
}

kotlin {
    explicitApi()
    compilerOptions.jvmTarget.set(JvmTarget.JVM_1_8)
}
