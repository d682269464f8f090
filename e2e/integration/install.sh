#!/bin/sh
# Installs what the integration tests need: the stand-ins for AWS into .tools/,
# each once per version, the tests' npm packages, and a browser.
set -eu
cd "$(dirname "$0")/../.."
tools=$PWD/.tools
mkdir -p "$tools/installed"

# once NAME HINT COMMAND... runs the command unless it is the last that succeeded for NAME.
once() {
	stamp=$tools/installed/$1 hint=$2
	shift 2
	[ "$(cat "$stamp" 2>/dev/null)" = "$*" ] && return
	if ! command -v "$1" >/dev/null; then
		echo "make integration needs $1 on the PATH: $hint" >&2
		exit 1
	fi
	echo "$*"
	"$@"
	echo "$*" >"$stamp"
}

export GOBIN="$tools/bin"
once aws-lambda-rie "install Go" \
	go install github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d
once local-kms "install Go" \
	go install github.com/nsmithuk/local-kms@v0.0.0-20260228092603-2a5e92d09ab6
once dynalite "install Node.js 26, which runs the stand-in for DynamoDB" \
	npm install --prefix "$tools/node" --no-audit --no-fund --ignore-scripts dynalite@4.0.0
once python "install it from mamba-org/mamba; it brings moto, cfn-lint and the SAM translator" \
	micromamba create --quiet --yes --prefix "$tools/python" --override-channels --channel conda-forge \
	python=3.12 moto=5.1.22 flask=3 flask-cors cfn-lint=1.47.1 aws-sam-translator=1.108

for lock in e2e/*/package-lock.json; do
	folder=${lock%/*}
	installed=$folder/node_modules/.package-lock.json
	if [ ! -f "$installed" ] || [ "$lock" -nt "$installed" ]; then
		npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund
	fi
done

for browser in chromium chromium-browser google-chrome; do
	command -v "$browser" >/dev/null && exit
done
if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
	echo "make integration needs chromium or google-chrome on the PATH, to test the console: on Debian, sudo apt-get install chromium" >&2
	exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium
