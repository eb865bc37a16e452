package answer

// Add takes in the answer for records that share no key with those before.
func (a *Answer) Add(other Answer) {
	a.Records.merge(other.Records)
	a.Groups.merge(other.Groups)
}
