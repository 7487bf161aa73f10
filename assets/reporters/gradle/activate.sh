# Gradle reads init scripts from its home, however it is started. This one does nothing outside a test run.
if [[ -d ${GRADLE_USER_HOME:-$HOME/.gradle} || -f gradlew ]] || type -P gradle >/dev/null; then
  mkdir -p "${GRADLE_USER_HOME:-$HOME/.gradle}/init.d" &&
    cp "$FIXWRIGHT_REPORTERS/gradle/fixwright.gradle" "${GRADLE_USER_HOME:-$HOME/.gradle}/init.d/"
fi
