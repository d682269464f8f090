package main

import (
	"cmp"
	"fmt"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func (b *bench) prepare() {
	expect(runtime.GOOS == "linux", "the benchmark reads /proc and pins processes, so it needs Linux")
	b.root = filepath.Dir(strings.TrimSpace(b.command(nil, "go", "env", "GOMOD")))
	b.scratch = must(os.MkdirTemp("", "a2agate-bench"))
	b.cleanup(func() { _ = os.RemoveAll(b.scratch) })
	allowed, _ := new(big.Int).SetString(strings.ReplaceAll(procField("/proc/self/status", "Cpus_allowed"), ",", ""), 16)
	for core := range allowed.BitLen() {
		if allowed.Bit(core) == 1 {
			b.cores = append(b.cores, core)
		}
	}
	b.issuer = newIssuer(b.scratch)
	b.logs = must(os.Create(filepath.Join(b.scratch, "functions.log")))
	b.cleanup(b.showLogs)
}

// showLogs prints what the functions wrote besides their audit lines, which is
// nothing unless one failed.
func (b *bench) showLogs() {
	_ = b.logs.Close()
	logs, _ := os.ReadFile(b.logs.Name())
	for line := range strings.Lines(string(logs)) {
		if !strings.Contains(line, `"msg":"audit"`) {
			fmt.Fprint(os.Stderr, line)
		}
	}
}

// command runs a tool at the repository's root, and returns its output.
func (b *bench) command(env []string, name string, args ...string) string {
	cmd := exec.CommandContext(b.ctx, name, args...)
	cmd.Dir, cmd.Env = b.root, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	expect(err == nil, "%v: %v\n%s", cmd, err, output)
	return string(output)
}

// build compiles a main package as the functions are, and returns the binary.
func (b *bench) build(pkg, arch string) string {
	path := filepath.Join(b.root, "build", "bench", arch, filepath.Base(pkg))
	if b.built[path] == "" {
		b.command([]string{"CGO_ENABLED=0", "GOARCH=" + arch}, "go", "build", "-buildvcs=false", "-tags", "lambda.norpc", "-trimpath", "-ldflags", "-s -w", "-o", path, "./"+pkg)
		b.built[path] = path
	}
	return path
}

func (b *bench) binary(pkg string) string { return b.build(pkg, runtime.GOARCH) }

// product returns one of a2agate's binaries, or when profiles are wanted, the probe.
func (b *bench) product(pkg string) string {
	if b.profiles != "" {
		pkg = "bench/probe"
	}
	return b.binary(pkg)
}

// jsPeer returns the command of the a2a-js agent.
func (b *bench) jsPeer() []string {
	if b.built["js"] == "" {
		b.command(nil, "npm", "ci", "--prefix", "bench/js", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
		b.built["js"] = must(exec.LookPath("node"))
	}
	return []string{b.built["js"], filepath.Join(b.root, "bench/js/server.mjs")}
}

// pin keeps this process on the first core until the scope ends. Servers get the last.
func (b *bench) pin() {
	expect(len(b.cores) >= 2, "this part needs two cores")
	self, all := strconv.Itoa(os.Getpid()), procField("/proc/self/status", "Cpus_allowed_list")
	b.command(nil, "taskset", "-apc", strconv.Itoa(b.cores[0]), self)
	b.cleanup(func() { _ = exec.Command("taskset", "-apc", all, self).Run() })
}

// A process is one that is measured.
type process struct {
	pid   int
	probe string
}

// cpu is the time that all its threads have run, in user and kernel mode.
func (p process) cpu() time.Duration {
	var spent unix.Timespec
	// This is the clock that clock_getcpuclockid(3) gives.
	check(unix.ClockGettime(int32(^p.pid<<3|2), &spent))
	return time.Duration(spent.Nano())
}

// mebibytes reads one of the sizes in the process's status.
func (p process) mebibytes(field string) float64 {
	return must(strconv.ParseFloat(strings.TrimSuffix(procField(fmt.Sprintf("/proc/%d/status", p.pid), field), " kB"), 64)) / 1024
}

// doing charges do to the process's CPU.
func (p process) doing(do func()) side { return side{do: do, clock: p.cpu, probe: p.probe} }

func procField(path, name string) string {
	if found := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)`).FindSubmatch(must(os.ReadFile(path))); found != nil {
		return string(found[1])
	}
	return "unknown " + name
}

// A server is a process that listens, until its scope ends.
type server struct {
	process
	url string
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// serve starts a server on the servers' core. Go sizes GOMAXPROCS to that one core.
func (b *bench) serve(address string, env []string, command ...string) *server {
	return b.listen(address, env, append([]string{"taskset", "-c", strconv.Itoa(b.cores[len(b.cores)-1])}, command...)...)
}

// listen starts a command with its output discarded, and waits until it listens.
func (b *bench) listen(address string, env []string, command ...string) *server {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append([]string{"LISTEN=" + address, "NODE_ENV=production", "AWS_EC2_METADATA_DISABLED=true"}, env...)
	check(cmd.Start())
	b.cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			connection.Close()
			return &server{process{pid: cmd.Process.Pid}, "http://" + address}
		}
		expect(time.Since(began) < 20*time.Second, "%v does not listen; run it to see why: %v", cmd, err)
	}
}

// A project is the text of a gate.yaml and its policy; the zero project is the sample.
type project struct {
	config, policy string
	// copies is how many more skills the probe is to have.
	copies int
}

// write puts the project into a new folder, and returns its gate.yaml.
func (b *bench) write(p project) string {
	dir := must(os.MkdirTemp(b.scratch, "project"))
	check(os.WriteFile(filepath.Join(dir, "policy.cedar"), []byte(cmp.Or(p.policy, "// none")), 0o600))
	check(os.WriteFile(filepath.Join(dir, "gate.yaml"), []byte(p.config), 0o600))
	return filepath.Join(dir, "gate.yaml")
}

// dev starts `a2agate dev` on an empty data folder that shares the run's issuer.
func (b *bench) dev(binary string, p project) *server {
	data, address, probe := must(os.MkdirTemp(b.scratch, "data")), freeAddress(), freeAddress()
	b.cleanup(func() { _ = os.RemoveAll(data) })
	check(os.Link(b.issuer.file, filepath.Join(data, issuerFile)))
	command := []string{binary, "dev", "--listen", address, "--data", data}
	if p.config != "" {
		command = append(command, "--config", b.write(p))
	}
	s := b.serve(address, []string{"PROBE=" + probe, fmt.Sprint("SKILLS=", p.copies)}, command...)
	s.probe = probe
	return s
}
