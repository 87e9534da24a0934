// Command etcd is etcd's own server, at the version in go.mod. conda-forge has only 3.4, and kubeadm 1.34 runs 3.6.
// It is a module of its own so that etcd's dependencies stay out of Fairlead's.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
