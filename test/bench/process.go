package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
)

// build builds the reconcile function as a release does, but for this machine.
func build(dir string) (binary string, err error) {
	binary = filepath.Join(dir, "bootstrap")
	out, err := exec.Command("go", "build", "-tags", "lambda.norpc", "-ldflags=-s -w", "-o", binary, "./functions/reconcile").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building the function: %w\n%s", err, out)
	}
	return binary, nil
}

// process is the real function under AWS's runtime emulator.
type process struct {
	emulator *exec.Cmd
	url      string
	log      bytes.Buffer
}

// emulate starts the emulator, which starts the function at its first invocation.
func emulate(binary, endpoint string) (*process, error) {
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	p := &process{url: "http://" + addresses[0] + "/2015-03-31/functions/function/invocations"}
	// Without both addresses the emulator listens on every interface.
	p.emulator = exec.Command("aws-lambda-rie", "--runtime-interface-emulator-address", addresses[0], "--runtime-api-address", addresses[1], binary)
	p.emulator.Env = []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=" + sim.Region, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
		names.DeploymentVariable + "=" + string(names.Default), fmt.Sprint("AWS_LAMBDA_FUNCTION_TIMEOUT=", events.Timeout.Seconds()),
		"GOMAXPROCS=2", // as many processors as a small function sees
	}
	p.emulator.Stdout, p.emulator.Stderr, p.emulator.WaitDelay = &p.log, &p.log, time.Second
	if err := p.emulator.Start(); err != nil {
		return nil, err
	}
	for start := time.Now(); time.Since(start) < 20*time.Second; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", addresses[0]); err == nil {
			return p, conn.Close()
		}
	}
	return nil, fmt.Errorf("the emulator did not listen:\n%s", p.stop())
}

func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		addresses = append(addresses, l.Addr().String())
	}
	return addresses, nil
}

func (p *process) invoke(payload []byte) error {
	response, err := http.Post(p.url, "application/json", bytes.NewReader(payload))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || string(body) != "null" {
		return errors.Join(err, fmt.Errorf("the function answered %s: %s", response.Status, body))
	}
	return nil
}

// stop ends the emulator and the function, and returns their log.
func (p *process) stop() string {
	if pid, err := p.function(); err == nil {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended already
	}
	_, _ = p.emulator.Process.Kill(), p.emulator.Wait()
	return p.log.String()
}

// function finds the emulator's one child.
func (p *process) function() (pid int, err error) {
	all, _ := filepath.Glob("/proc/[0-9]*") // the pattern is sound
	for _, dir := range all {
		if parent, _ := procNumber(dir+"/status", "PPid:"); parent == p.emulator.Process.Pid {
			return strconv.Atoi(filepath.Base(dir))
		}
	}
	return 0, errors.New("the function is not in /proc; the benchmark needs Linux")
}

// used returns the function's CPU time so far, over all its threads, and its peak resident memory.
func (p *process) used() (cpu time.Duration, peakMiB float64, err error) {
	pid, err := p.function()
	if err != nil {
		return 0, 0, err
	}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // the pattern is sound
	for _, thread := range threads {
		nanoseconds, err := procNumber(thread, "")
		if err != nil {
			return 0, 0, err
		}
		cpu += time.Duration(nanoseconds)
	}
	kib, err := procNumber(fmt.Sprintf("/proc/%d/status", pid), "VmHWM:")
	if cpu == 0 || kib == 0 {
		err = errors.Join(err, errors.New("/proc does not show the function's CPU time and peak memory"))
	}
	return cpu, float64(kib) / 1024, err
}

// procNumber reads the number that follows a label in a file.
func procNumber(path, label string) (n int, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		_, rest, _ := strings.Cut(string(text), label)
		_, err = fmt.Sscan(rest, &n)
	}
	return n, err
}
