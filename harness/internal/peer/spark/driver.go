package spark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A jvmKey holds the settings of a case that Spark fixes at start-up.
type jvmKey struct {
	cores int
	codec shuffle.Codec
}

// A driver is a JVM that runs Driver.java.
type driver struct {
	*proc.Process
	key jvmKey
	// warm holds the queries that have been warmed up.
	warm map[string]bool
	// memory is what each case has needed so far, by its name.
	memory map[string]int64
}

// driverFor returns the JVM for a case, and starts it if it is not running.
func (p *Peer) driverFor(ctx context.Context, c harness.Case) (*driver, error) {
	key := jvmKey{c.Cores, c.Codec}
	if p.Master != "" {
		key = jvmKey{cores: runtime.GOMAXPROCS(0)} // one application serves all cases
	}
	if at := slices.IndexFunc(p.drivers, func(d *driver) bool { return d.key == key && d.Running() }); at >= 0 {
		return p.drivers[at], nil
	}
	if len(p.drivers) == 0 {
		if err := p.compile(ctx); err != nil {
			return nil, err
		}
	}
	process, err := p.Group.Start(p.driverCommand(key))
	if err != nil {
		return nil, err
	}
	d := &driver{process, key, map[string]bool{}, map[string]int64{}}
	p.drivers = append(p.drivers, d)
	return d, nil
}

// driverCommand runs Java directly, with the options and environment that Spark's launcher scripts would give it.
func (p *Peer) driverCommand(key jvmKey) proc.Command {
	args := append([]string{p.Java}, p.jvmOptions(key)...)
	args = append(args, "-Dio.netty.tryReflectionSetAccessible=true", "-Dio.netty.allocator.type=pooled",
		"-Djdk.reflect.useDirectMethodHandle=false", "-Djava.io.tmpdir=.")
	for _, name := range []string{
		"java.io", "java.lang", "java.lang.invoke", "java.lang.reflect", "java.net", "java.nio", "java.util", "java.util.concurrent",
		"java.util.concurrent.atomic", "jdk.internal.ref", "sun.nio.ch", "sun.nio.cs", "sun.security.action", "sun.util.calendar",
	} {
		args = append(args, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	conf := p.conf(key)
	for _, name := range slices.Sorted(maps.Keys(conf)) {
		args = append(args, "-D"+name+"="+conf[name])
	}
	env := []string{"SPARK_HOME=" + p.Home, "SPARK_SCALA_VERSION=2.13", "JAVA_HOME=" + filepath.Dir(filepath.Dir(p.Java))}
	if p.Master == "" {
		env = append(env, "SPARK_LOCAL_IP="+loopback)
	}
	return proc.Command{
		Args: append(args, "-cp", filepath.Join(p.Home, "jars", "*")+":"+driverJar, driverClass),
		Env:  env,
		// These would move scratch files out of the group's folder, and sockets off loopback.
		Unset: []string{"SPARK_LOCAL_DIRS", "SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"},
	}
}

// A reply has the fields of both Driver.Reply and Stage.Reply in the Java program.
type reply struct {
	Error, Version, Plan string
	WallNs, CPUNs        int64
	Output               struct{ Rows, Digest, Runs, Descents int64 }
	Counts               struct{ MapTasks, ShuffleBytes, RemoteBytes, FetchWaitMs, SpillingTasks, SpillBytes int64 }
	Exits                []Exit
}

// ask sends a line of JSON after a prefix, and turns an exception in the reply into an error.
func (d *driver) ask(ctx context.Context, prefix string, request any) (r reply, err error) {
	line, err := json.Marshal(request)
	if err != nil {
		return r, err
	}
	_, text, err := d.Ask(ctx, prefix+string(line), "reply ")
	if err == nil {
		err = json.Unmarshal([]byte(text), &r)
	}
	if err != nil || r.Error == "" {
		return r, err
	}
	// Spark wraps the message of a task's exception in the task's history and a stack trace.
	if _, message, ok := strings.Cut(r.Error, "Task$LaunchException: "); ok {
		message, _, _ = strings.Cut(message, "\n")
		return r, errors.New(message)
	}
	if strings.Contains(r.Error, "SparkOutOfMemoryError") || strings.Contains(r.Error, "Can't acquire") {
		return r, fmt.Errorf("%w: %.300s", memory.ErrOutOfMemory, r.Error)
	}
	return r, fmt.Errorf("%.500s", r.Error)
}
