package spec

func (r *report) externals(docs []externalDoc, list path, nodes Nodes) []External {
	var externals []External
	first := map[string]int{}
	onlyLoneNodes := len(nodes.AutoScalingGroups)+len(nodes.AutoScalingGroupTags) == 0 && len(nodes.InstanceIDs)+len(nodes.InstanceTags) > 0
	for i, doc := range docs {
		at := list.index(i)
		if !r.exactlyOne(at, "targetGroupArn", "classic") {
			continue
		}
		switch {
		case doc.Port != 0 && doc.Classic != "":
			r.fail(at.key("port"), "a Classic balancer's listeners set its ports; remove port")
		case doc.Port != 0 && doc.Attach:
			r.fail(at.key("port"), "an Auto Scaling group registers nodes on the target group's own port; remove port or attach")
		}
		if doc.Attach && onlyLoneNodes {
			r.fail(at.key("attach"), "nodes selects no Auto Scaling group to attach it to")
		}
		name := doc.TargetGroupARN + doc.Classic
		if j, seen := first[name]; !seen {
			first[name] = i
			externals = append(externals, External(doc))
		} else if docs[j] != doc {
			r.fail(at, "%s lists the same one with other settings; keep one", list.index(j))
		}
	}
	return externals
}

func (r *report) exactlyOne(at path, this, that string) bool {
	ok := r.given(at.key(this)) != r.given(at.key(that))
	if !ok {
		r.fail(at, "needs exactly one of %s and %s", this, that)
	}
	return ok
}
