//go:build integration

// These tests run the built functions and template.yaml against stand-ins for
// AWS. `make integration` builds the one and installs the other.
package integration_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	root    = "../.."
	python  = root + "/.tools/python/bin/python"
	region  = "us-east-1"
	account = "111122223333"
)

// TestMain runs the tests in namespaces of their own, because local-kms listens
// on every interface. Nothing can reach in or out, and no process outlives them.
func TestMain(m *testing.M) {
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" {
		stuckWorker()
	}
	if os.Getenv("A2AGATE_ISOLATED") != "" {
		if err := raiseLoopback(); err != nil {
			fmt.Fprintln(os.Stderr, "cannot start the namespace's loopback interface:", err)
			os.Exit(1)
		}
		os.Exit(m.Run())
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "A2AGATE_ISOLATED=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, "these tests need Linux with unprivileged user namespaces turned on:", err)
		os.Exit(1)
	}
	if cmd.Wait() != nil {
		os.Exit(1)
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sealed is the whole environment of a process: no real credential, and no AWS
// but a closed port on loopback. What follows it may name a stand-in instead.
func sealed(more ...string) []string {
	return slices.Concat([]string{
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_REGION=" + region, "AWS_DEFAULT_REGION=" + region, "AWS_ENDPOINT_URL=http://127.0.0.1:9",
		"AWS_CONFIG_FILE=/dev/null", "AWS_SHARED_CREDENTIALS_FILE=/dev/null",
	}, more)
}

func bootstrap(t *testing.T, function string) string {
	path, err := filepath.Abs(root + "/build/host/" + function + "/bootstrap")
	check(t, err)
	return path
}

// logs returns a file for a process's output, whose end is shown if the test fails.
func logs(t *testing.T, name string) *os.File {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	t.Cleanup(func() {
		file.Close()
		if text, _ := os.ReadFile(file.Name()); t.Failed() {
			t.Logf("%s:\n%s", name, text[max(0, len(text)-1500):])
		}
	})
	return file
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// serve runs a server until the test ends, and returns its URL once it listens.
func serve(t *testing.T, port string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	output := logs(t, filepath.Base(command[0]))
	cmd.Env, cmd.Stdout, cmd.Stderr = sealed(env...), output, output
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	eventually(t, command[0]+" listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
	return "http://127.0.0.1:" + port
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
