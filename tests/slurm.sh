#!/usr/bin/env bash
# A private Slurm of two nodes on loopback, for the tests and the benchmark. Its clients need
# SLURM_CONF=FOLDER/slurm.conf. Each server stays in the foreground, and the caller ends it.
# Usage: tests/slurm.sh FOLDER configure PORT PORT PORT
#        tests/slurm.sh FOLDER munge|controller|n1|n2
set -euo pipefail

folder=$1
export SLURM_CONF=$folder/slurm.conf
PATH+=:/usr/sbin

configure() {
    mkdir -p "$folder"/{state,n1,n2}
    (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$1
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
# A job that is put back in the queue waits until its credential has expired.
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder/state
SlurmctldPidFile=$folder/controller.pid
SlurmctldLogFile=$folder/controller.log
SlurmdSpoolDir=$folder/%n
SlurmdPidFile=$folder/%n.pid
SlurmdLogFile=$folder/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=60
ReturnToService=2
MaxArraySize=6
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=DEFAULT CPUs=1 RealMemory=4000
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$3
PartitionName=usual Nodes=n1,n2 Default=YES PriorityTier=1
PartitionName=urgent Nodes=n1,n2 PriorityTier=2
END
}

case $2 in
configure) configure "${@:3}" ;;
munge)
    exec munged --foreground --force --socket="$folder/munge.socket" --key-file="$folder/munge.key" \
        --pid-file="$folder/munge.pid" --seed-file="$folder/munge.seed"
    ;;
controller) exec slurmctld -D ;;
*) exec slurmd -D -N "$2" ;;
esac
