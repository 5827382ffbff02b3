#!/bin/sh
# Fills dist/ for `make dist`, which sets the variables.
set -eu

dist=$PWD/dist
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf "$dist"
mkdir "$dist"

# build OS ARCH OUTPUT PACKAGE
build() {
	echo "building $4 for $1/$2"
	CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o "$3" "$4"
}

# zip_from FOLDER ENTRY ARCHIVE
zip_from() { (cd "$1" && "$PYTHON" -m zipfile --create "$3" "$2"); }

for platform in $PLATFORMS; do
	os=${platform%/*} arch=${platform#*/}
	name=hudi-sentinel_${VERSION}_${os}_$arch
	build "$os" "$arch" "$stage/$name/" ./cmd/hudi-sentinel
	# The README and some messages point into these folders.
	cp -R LICENSE README.md docs events examples schemas statemachine/hudi_repair.py "$stage/$name/"
	if [ "$os" = windows ]; then
		zip_from "$stage" "$name" "$dist/$name.zip"
	else
		tar -C "$stage" -czf "$dist/$name.tar.gz" "$name"
	fi
done

mkdir "$stage/zips"
for architecture in $LAMBDA_ARCHITECTURES; do
	case $architecture in
	x86_64) arch=amd64 ;;
	*) arch=$architecture ;;
	esac
	for package in functions/*; do
		build linux "$arch" "$stage/bootstrap" "./$package"
		zip=${package#*/}_$architecture.zip
		zip_from "$stage" bootstrap "$stage/zips/$zip"
		cp "$stage/zips/$zip" "$dist/hudi-sentinel_${VERSION}_lambda_$zip"
	done
done

if [ -n "$LAMBDA_ARCHITECTURES" ]; then
	name=hudi-sentinel_${VERSION}_stack
	"$PYTHON" mk/stack.py "$stage/zips" "$stage/$name"
	tar -C "$stage" -czf "$dist/$name.tar.gz" "$name"
fi

cd "$dist"
if command -v sha256sum >/dev/null; then sha256sum -- *_*; else shasum -a 256 -- *_*; fi >SHA256SUMS
cat SHA256SUMS
