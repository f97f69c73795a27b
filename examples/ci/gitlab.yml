# Copy into .gitlab-ci.yml. It expects avrleak's source in tools/avrleak, as a submodule,
# and a baseline from: avrleak check avrleak.toml --write-baseline avrleak-baseline.json
.avrleak:
  image: debian:bookworm
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    AVRLEAK_CACHE: $CI_PROJECT_DIR/.avrleak-cache
  before_script:
    - apt-get update -q
    - >-
      apt-get install -qy --no-install-recommends
      avr-libc binutils-avr ca-certificates debian-archive-keyring g++ gcc-avr libelf-dev
      libsimavr-dev llvm patchelf python3-dev python3-venv
    - python3 -m venv /opt/avrleak
    - /opt/avrleak/bin/pip install --quiet ./tools/avrleak
    - export PATH="/opt/avrleak/bin:$PATH"

timing-shard:
  extends: .avrleak
  parallel: 3
  cache:
    key: avrleak-$CI_NODE_INDEX
    paths: [.avrleak-cache]
  script:
    - avrleak compilers install gcc-14 clang-19
    # The gate below judges every shard, and fails if one wrote no report.
    - avrleak check avrleak.toml --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --json "shard-$CI_NODE_INDEX.json" || test -f "shard-$CI_NODE_INDEX.json"
  artifacts:
    paths: [shard-*.json]

timing-gate:
  extends: .avrleak
  needs: [timing-shard]
  script:
    - avrleak merge shard-*.json --baseline avrleak-baseline.json --out avrleak-report
  artifacts:
    when: always
    expose_as: timing report
    paths: [avrleak-report/]
    reports:
      junit: avrleak-report/junit.xml
